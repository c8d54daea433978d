"""The skeleton of an emitted wheel."""
