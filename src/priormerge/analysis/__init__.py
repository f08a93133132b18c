"""The questions: curve, rate, verdict, forecast and sweep."""
