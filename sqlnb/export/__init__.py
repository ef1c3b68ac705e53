"""Write the compiler's queries as SQL scripts and dbt models, which then run with no Python."""
