version: 2

models:
  - name: lookalikes
    columns:
      - name: similarity
        data_tests: [not_null]
