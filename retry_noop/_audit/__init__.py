"""What happened: picks decisions out of trails, and sums them up."""
