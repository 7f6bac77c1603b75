"""Historical cases: reading them, finding their faults and splitting them without leaks."""
