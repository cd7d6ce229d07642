//! Reads and writes the uncompressed ZIP archive that contains a monitor's state.

use super::shared_array::SharedArray;
use crate::error::{bail, quote_text};
use crate::{Error, PageBuffer, Result, Runtime};
use positioned_io::ReadAt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use zip::result::{ZipError, ZipResult};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The name and content of an archive member.
pub type NamedMember = (String, SharedArray<u8>);

struct MemberInfo {
    name: String,
    file_offset: u64,
    size_bytes: usize,
    checksum: u32,
}

/// One member's bytes in the buffer that all members share. The range is 8-byte aligned.
struct MemberBytes {
    words: Arc<PageBuffer<u64>>,
    byte_range: Range<usize>,
}

impl AsRef<[u8]> for MemberBytes {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words[..])[self.byte_range.clone()]
    }
}

fn read_central_directory(file: &File) -> ZipResult<Vec<MemberInfo>> {
    let (mut archive, mut members) = (ZipArchive::new(BufReader::new(file))?, Vec::new());
    let mut remaining_bytes = file.metadata()?.len();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index)?;
        let is_stored =
            member.compression() == CompressionMethod::Stored && member.size() <= remaining_bytes;
        let Some(file_offset) = member.data_start().filter(|_| is_stored) else {
            let message = format!(
                "member {index} must be uncompressed and lie within the file; got {} \
                 compression and {} bytes, with {remaining_bytes} bytes remaining",
                member.compression(),
                member.size()
            );
            return Err(ZipError::InvalidArchive(message.into()));
        };
        remaining_bytes -= member.size();
        members.push(MemberInfo {
            name: member.name()?.into_owned(),
            file_offset,
            size_bytes: member.size() as usize,
            checksum: member.crc32(),
        });
    }
    Ok(members)
}

/// Reads the members whose names start with `prefix`, and verifies their checksums.
pub fn read_archive(runtime: &Runtime, path: &Path, prefix: &str) -> Result<Vec<NamedMember>> {
    let file = File::open(path).map_err(Error::map_file_error(path))?;
    let mut members =
        read_central_directory(&file).map_err(|error| Error::invalid(error.to_string()))?;
    members.retain(|member| member.name.starts_with(prefix));
    let count_words = |member: &MemberInfo| member.size_bytes.div_ceil(8);
    let mut words = PageBuffer::<u64>::zeroed(members.iter().map(count_words).sum());
    let (mut unassigned_words, mut offset, mut byte_ranges) = (&mut words[..], 0, Vec::new());
    let tasks = members.iter().map(|member| {
        let member_words;
        (member_words, unassigned_words) =
            std::mem::take(&mut unassigned_words).split_at_mut(count_words(member));
        byte_ranges.push(offset..offset + member.size_bytes);
        offset += size_of_val(member_words);
        (member, &mut bytemuck::cast_slice_mut::<u64, u8>(member_words)[..member.size_bytes])
    });
    runtime.map(tasks, |(member, bytes)| {
        let read_failed = file.read_exact_at(member.file_offset, bytes).is_err();
        if read_failed || crc32fast::hash(bytes) != member.checksum {
            bail!("member {} does not match its CRC-32 checksum", quote_text(&member.name));
        }
        Ok(())
    })?;
    let words = Arc::new(words);
    let contents = (byte_ranges.into_iter())
        .map(|byte_range| SharedArray::new(MemberBytes { words: words.clone(), byte_range }));
    Ok(members.into_iter().map(|member| member.name).zip(contents).collect())
}

/// A file whose first write error is stored instead of returned. `ZipWriter` would drop the error
/// code, and print to stderr when it is dropped after a failure.
struct DeferredErrorFile {
    file: File,
    error: Option<io::Error>,
}

impl Write for DeferredErrorFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.error.is_none() {
            self.error = self.file.write_all(bytes).err();
        }
        if self.error.is_some() {
            // `ZipWriter` expects the position to advance.
            self.file.seek_relative(bytes.len() as i64)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for DeferredErrorFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

fn write_members(writer: impl Write + Seek, members: &[NamedMember]) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(writer));
    for (name, bytes) in members {
        let options = SimpleFileOptions::DEFAULT.large_file(bytes.len() >= u32::MAX as usize);
        archive.start_file(name, options.compression_method(CompressionMethod::Stored))?;
        archive.write_all(bytes)?;
    }
    archive.finish()?.flush()
}

/// Writes the archive to the existing file at `path`, and syncs it to disk.
pub fn write_archive(path: &Path, members: &[NamedMember]) -> Result<()> {
    let file = File::options().write(true).open(path).map_err(Error::map_file_error(path))?;
    let mut writer = DeferredErrorFile { file, error: None };
    let result = write_members(&mut writer, members);
    (writer.error.map_or(result, Err))
        .and_then(|()| writer.file.sync_all())
        .map_err(Error::map_file_error(path))
}
