version: 2

sources:
  - name: files
    tables:
      - name: penguins
        config:
          external_location: ../data/penguins.csv
