"""From a circuit to a BQM: gadgets, the choice among them, proved weights and assembly."""
