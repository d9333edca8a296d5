"""The public calls: their signatures, their documentation and the checks of their arguments."""
