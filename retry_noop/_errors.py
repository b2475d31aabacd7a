class UserError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""
