"""Finding the numbers in a text table, as people and instruments save one."""
