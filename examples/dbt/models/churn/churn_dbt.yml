# Written by sqlnb. To change it, export again. Checksum: 4719c78b735c
version: 2
models:
- name: churn_dbt_counts
  description: How often each value of each feature occurs in each class of the training rows.
  columns:
  - name: feature
    description: The feature, or the target in the rows that hold the class totals.
  - name: value
    description: A category, bin or word. NULL counts the missing values.
  - name: class
    description: The class, as text.
  - name: n
    description: The weighted count.
  - name: n_rows
    description: The number of rows behind n.
  - name: mean
    description: The mean of a Gaussian feature, less its origin.
  - name: variance
    description: The variance of a Gaussian feature.
- name: churn_dbt_checks
  description: Whether the counts make a model. If one of its tests fails, dbt build scores nothing.
  columns:
  - name: new_class
    description: A class in the training rows that the export doesn't know, if there is one.
  - name: has_training_rows
    description: NULL if no training row has a class.
    data_tests:
    - not_null:
        name: churn_dbt_has_training_rows
        config:
          severity: error
  - name: has_rival_classes
    description: NULL if the training rows have only one class.
    data_tests:
    - not_null:
        name: churn_dbt_has_rival_classes
        config:
          severity: error
  - name: knows_every_class
    description: NULL if the training rows have a new class. Fit and export the model again.
    data_tests:
    - not_null:
        name: churn_dbt_knows_every_class
        config:
          severity: error
- name: churn_dbt_priors
  description: Each class's share of the training rows, and the bias that its score starts from.
  columns:
  - name: prior
    description: The probability of the class before any evidence.
  - name: bias
    description: The logarithm of the prior, plus any tuned offset.
- name: churn_dbt_logprobs
  description: 'The smoothed log-probability of each value in each class: all that scoring reads.'
  columns:
  - name: weight
    description: What the log-probabilities of the row are multiplied by.
- name: churn_dbt_predictions
  description: The scored rows, each with its most probable class and the probability of every class. The target
    is 'churned'.
  columns:
  - name: prediction
    description: The most probable class.
  - name: confidence
    description: The probability of that class.
- name: churn_dbt_drift
  description: How far each feature of the scored rows has moved from the training rows.
  columns:
  - name: stability_index
    description: The population stability index, less what chance could explain.
  - name: unseen_share
    description: The share of the scored values that training never saw. They give no evidence.
  - name: is_stable
    description: NULL if the stability index is over 0.25.
    data_tests:
    - not_null:
        name: churn_dbt_is_stable
        config:
          severity: warn
  - name: knows_every_category
    description: NULL if the scored rows have a category that training never saw.
    data_tests:
    - not_null:
        name: churn_dbt_knows_every_category
        config:
          severity: warn
- name: churn_dbt_holdout_rows
  description: The training rows that are set aside to judge the model by. Rows that belong together stay so.
- name: churn_dbt_holdout_counts
  description: The counts of the training rows that are not set aside.
- name: churn_dbt_holdout_logprobs
  description: The log-probabilities of a model that never counted the holdout rows.
- name: churn_dbt_metrics
  description: How well the model predicts labelled rows that it has not counted.
  columns:
  - name: accuracy
    description: The share of the rows that were predicted rightly.
  - name: log_loss
    description: The mean of -ln(probability of the right class). Lower is better.
  - name: baseline_accuracy
    description: The accuracy of always answering the commonest class.
  - name: is_accurate_enough
    description: NULL if the accuracy is under 0.6.
    data_tests:
    - not_null:
        name: churn_dbt_is_accurate_enough
        config:
          severity: error
