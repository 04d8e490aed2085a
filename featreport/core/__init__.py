"""What every layer uses: errors, R's number formats, the glossary, one table, and `Result`."""
