"""What a user does on a visit, and how it changes them."""
