"""The fixed-shape SQL steps, installed as `sqlnb.sql`."""
