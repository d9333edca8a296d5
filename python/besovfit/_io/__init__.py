"""Files: each format is read into a `Source` of fields, and written from their `FieldResult`s.

Nothing here knows the command line. What the user asked for arrives as the classes of `options`.
"""
