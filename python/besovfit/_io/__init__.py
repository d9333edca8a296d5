"""Files: each format is read into a `Source`, and written from a `Result` for each of its fields.

Nothing here knows the command line. What the user asked for arrives as the classes of `options`.
"""
