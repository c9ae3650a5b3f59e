"""What only the reference studies need. A night imports none of it unless its job asks."""
