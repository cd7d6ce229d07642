//! Connected components of vertex pairs, for the network-based statistic and for threshold-free
//! cluster enhancement (TFCE).

/// A union-find over vertices that resets in time proportional to the number of pairs added.
pub(crate) struct UnionFind {
    parents: Vec<u32>,
    /// For each root, the number of pairs in its component and the index of the latest pair.
    components: Vec<(u32, u32)>,
}

const NO_PAIR: u32 = u32::MAX;

impl UnionFind {
    pub fn new(vertex_count: usize) -> Self {
        Self {
            parents: (0..vertex_count as u32).collect(),
            components: vec![(0, NO_PAIR); vertex_count],
        }
    }

    fn from_pairs(sources: &[u32], targets: &[u32]) -> Self {
        Self::new(
            sources.iter().chain(targets).max().map_or(0, |&max_vertex| max_vertex as usize + 1),
        )
    }

    #[inline]
    fn find_root(&mut self, mut vertex: u32) -> usize {
        while self.parents[vertex as usize] != vertex {
            let grandparent = self.parents[self.parents[vertex as usize] as usize];
            self.parents[vertex as usize] = grandparent;
            vertex = grandparent;
        }
        vertex as usize
    }

    /// Adds a pair. Returns the size of the merged component, and the previous latest pair of each
    /// endpoint's component.
    #[inline]
    fn add_pair(&mut self, [source, target]: [u32; 2], pair_index: u32) -> (u32, [u32; 2]) {
        let (mut root, mut child) = (self.find_root(source), self.find_root(target));
        if self.components[root].0 < self.components[child].0 {
            std::mem::swap(&mut root, &mut child);
        }
        let (root_state, child_state) = (self.components[root], self.components[child]);
        let size = root_state.0 + if root == child { 0 } else { child_state.0 } + 1;
        self.parents[child] = root as u32;
        self.components[root] = (size, pair_index);
        (size, [root_state.1, child_state.1])
    }

    fn reset(&mut self, pairs: impl Iterator<Item = [u32; 2]>) {
        for vertex in pairs.flatten() {
            self.parents[vertex as usize] = vertex;
            self.components[vertex as usize] = (0, NO_PAIR);
        }
    }

    /// Returns the number of pairs in the largest component.
    pub fn compute_max_component_size(
        &mut self,
        pairs: impl Iterator<Item = [u32; 2]> + Clone,
    ) -> u32 {
        let max_size = pairs.clone().map(|endpoints| self.add_pair(endpoints, 0).0).max();
        self.reset(pairs);
        max_size.unwrap_or(0)
    }
}

/// Threshold-free cluster enhancement. A pair's score is the integral of `size(h)^0.4 h^3` from 0
/// to the pair's height.
///
/// Pairs are added in descending order of height. A component's size is constant from the pair that
/// formed it to the next pair that touches it (the successor), so the integral is a sum along a
/// chain of successors.
#[derive(Default)]
pub(crate) struct TfceAccumulator {
    size_powers: Vec<f64>,
    /// For each pair, the size of its component when it was added, and the index of its successor.
    merges: Vec<(u32, u32)>,
    integrals: Vec<f64>,
    scores: Vec<f64>,
}

impl TfceAccumulator {
    /// Returns the score of each pair. The heights in `pairs` must be positive and descending.
    pub fn compute_scores(
        &mut self,
        union_find: &mut UnionFind,
        pairs: impl ExactSizeIterator<Item = ([u32; 2], f64)> + Clone,
    ) -> &[f64] {
        let pair_count = pairs.len();
        self.size_powers
            .extend((self.size_powers.len()..=pair_count).map(|size| (size as f64).powf(0.4)));
        self.integrals.clear();
        self.integrals.extend(pairs.clone().map(|(_, height)| height.powi(4) / 4.0).chain([0.0]));
        self.merges.clear();
        for ((endpoints, _), pair_index) in pairs.clone().zip(0..) {
            let (size, latest_pairs) = union_find.add_pair(endpoints, pair_index);
            self.merges.push((size, pair_count as u32));
            for predecessor in
                latest_pairs.into_iter().filter(|&predecessor| predecessor != NO_PAIR)
            {
                self.merges[predecessor as usize].1 = pair_index;
            }
        }
        union_find.reset(pairs.map(|(endpoints, _)| endpoints));
        self.scores.clear();
        self.scores.resize(pair_count + 1, 0.0);
        for (index, &(size, successor)) in self.merges.iter().enumerate().rev() {
            let increment = self.integrals[index] - self.integrals[successor as usize];
            self.scores[index] =
                self.scores[successor as usize] + self.size_powers[size as usize] * increment;
        }
        &self.scores[..pair_count]
    }
}

/// Returns the TFCE score of each pair. `heights` must be positive and descending.
pub fn compute_tfce_scores(sources: &[u32], targets: &[u32], heights: &[f64]) -> Vec<f64> {
    let endpoints = sources.iter().zip(targets).map(|(&source, &target)| [source, target]);
    let pairs = endpoints.zip(heights.iter().copied());
    TfceAccumulator::default()
        .compute_scores(&mut UnionFind::from_pairs(sources, targets), pairs)
        .to_vec()
}

/// Returns the representative vertex of each pair's component.
pub fn find_component_roots(sources: &[u32], targets: &[u32]) -> Vec<u32> {
    let mut union_find = UnionFind::from_pairs(sources, targets);
    for (&source, &target) in sources.iter().zip(targets) {
        union_find.add_pair([source, target], 0);
    }
    sources.iter().map(|&vertex| union_find.find_root(vertex) as u32).collect()
}
