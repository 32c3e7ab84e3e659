"""One flight on any `Vehicle`: its checks, its guard, its endings, its log, and the replay of that log."""
