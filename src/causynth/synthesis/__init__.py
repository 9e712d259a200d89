"""From a graph to a plan, from a plan to mechanisms, and from mechanisms to rows."""
