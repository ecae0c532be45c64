"""From messages to rows: fields, alignment in time and derivatives."""
