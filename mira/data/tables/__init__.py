"""The one reader of tables: from the bytes of a file in any format to columns named by role.

`open_table` finds the format and the header, `Roles.place` the columns, and `select` their cells.
"""
