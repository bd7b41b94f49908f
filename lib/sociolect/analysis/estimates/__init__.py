"""Class shares and means of groups of users, with intervals, from their profiles."""
