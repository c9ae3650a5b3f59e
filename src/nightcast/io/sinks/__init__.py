"""Write published tables to a job's destinations."""
