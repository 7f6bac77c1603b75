# Dagster run config. The keys under `config` are those of a batch file.
ops:
  stories__batch_definition:
    config:
      size: 2
      encounters: 5
      themes: [mutiny, a ransom]
