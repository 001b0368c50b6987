"""What the pages of the shop floor read: a station, its tablets and the history of alarms."""
