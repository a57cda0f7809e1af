site_name: gwsift
strict: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Use:
      - cleaning.md
      - walkthrough.md
      - report.md
      - parameter-estimation.md
      - recovering.md
      - training.md
      - live.md
      - scale.md
      - sparse-coding.md
  - Formats:
      - files.md
      - tables.md
      - model-format.md
  - method.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/cleaning.md
      - benchmarks/posterior.md
      - benchmarks/peers.md
      - benchmarks/recovery.md
      - benchmarks/paper2016.md
      - benchmarks/training.md
      - benchmarks/engine.md
      - benchmarks/stream.md
      - benchmarks/scale.md
      - benchmarks/timing.md
  - api.md
  - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
