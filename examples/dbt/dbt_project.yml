name: churn_example
profile: churn_example
flags:
  send_anonymous_usage_stats: false
