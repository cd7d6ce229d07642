# The hooks run the tools that `.ci/run` installs into `.venv`, so their versions match CI's.
minimum_pre_commit_version: "4.4.0"
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: unsupported
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: unsupported
        types_or: [python, pyi, markdown]
        require_serial: true
      - id: cargo-fmt
        name: cargo fmt
        entry: cargo fmt --all
        language: unsupported
        types: [rust]
        pass_filenames: false
      # The fuzz crate is outside the Cargo workspace.
      - id: cargo-fmt-fuzz
        name: cargo fmt (fuzz crate)
        entry: cargo fmt --manifest-path rust/fuzz/Cargo.toml
        language: unsupported
        files: ^rust/fuzz/.*\.rs$
        pass_filenames: false
