"""What is retried: calls, rejections, rules, settings and the decision. No I/O."""
