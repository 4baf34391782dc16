"""What people see: progress, tables and play."""
