"""The rules of the CF conventions that xarray objects and the command's files share.

A variable here is anything with the `dims`, `shape`, `dtype`, `values`, `attrs` and `encoding` of
xarray's. Numbers in comments are sections of the conventions.
"""
