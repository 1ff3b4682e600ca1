"""The seeded data that the cases read."""
