"""What profiles and posts say of populations."""
