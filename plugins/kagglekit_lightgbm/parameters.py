"""The names of LightGBM's parameters. Its Python package has no public list of them."""

import re

import lightgbm
import numpy as np

# Each main name and then its aliases, as in LightGBM 4.7. An indented line continues the last.
_NAMES = """
bagging_fraction bagging sub_row subsample
bagging_freq subsample_freq
bagging_seed bagging_fraction_seed
bin_construct_sample_cnt subsample_for_bin
boosting boost boosting_type
categorical_feature cat_column cat_feature categorical_column categorical_features
config config_file
convert_model convert_model_file
convert_model_language
data train train_data data_filename train_data_file
data_random_seed data_seed
device_type device
drop_rate rate_drop
early_stopping_round early_stopping n_iter_no_change early_stopping_rounds
enable_bundle bundle is_enable_bundle
eval_at map_at ndcg_at map_eval_at ndcg_eval_at
extra_trees extra_tree
feature_contri fc fp feature_contrib feature_penalty
feature_fraction sub_feature colsample_bytree
feature_fraction_bynode colsample_bynode sub_feature_bynode
forcedsplits_filename fs forced_splits forced_splits_file forced_splits_filename
group_column group query group_id query_id query_column
header has_header
histogram_pool_size hist_pool_size
ignore_column blacklist ignore_feature
input_model model_in model_input
is_enable_sparse sparse is_sparse enable_sparse
is_provide_training_metric train_metric training_metric is_training_metric
is_unbalance unbalance unbalanced_sets
label_column label
lambda_l1 reg_alpha l1_regularization
lambda_l2 lambda reg_lambda l2_regularization
learning_rate eta shrinkage_rate
linear_tree linear_trees
local_listen_port port local_port
machine_list_filename mlist machine_list machine_list_file
machines nodes workers
max_bin max_bins
max_delta_step max_leaf_output max_tree_output
metric metrics metric_types
metric_freq output_freq
min_data_in_leaf min_data min_samples_leaf min_child_samples min_data_per_leaf
min_gain_to_split min_split_gain
min_sum_hessian_in_leaf min_hessian min_sum_hessian min_child_weight min_sum_hessian_per_leaf
monotone_constraints mc monotonic_cst monotone_constraint
monotone_constraints_method mc_method monotone_constraining_method
monotone_penalty mc_penalty ms_penalty monotone_splits_penalty
neg_bagging_fraction neg_bagging neg_sub_row neg_subsample
num_class num_classes
num_iteration_predict
num_iterations n_iter nrounds max_iter num_tree num_round num_trees num_rounds n_estimators
    num_iteration num_boost_round
num_leaves max_leaf num_leaf max_leaves max_leaf_nodes
num_machines num_machine
num_threads n_jobs nthread nthreads num_thread
objective app loss application objective_type
output_model model_out model_output
output_result name_pred pred_name predict_name predict_result prediction_name prediction_result
pos_bagging_fraction pos_bagging pos_sub_row pos_subsample
pre_partition is_pre_partition
pred_early_stop
pred_early_stop_freq
pred_early_stop_margin
predict_contrib contrib is_predict_contrib
predict_disable_shape_check
predict_leaf_index leaf_index is_predict_leaf_index
predict_raw_score raw_score predict_rawscore is_predict_raw_score
save_binary is_save_binary is_save_binary_file
seed random_seed random_state
snapshot_freq save_period
start_iteration_predict
task task_type
top_k topk
tree_learner tree tree_type tree_learner_type
two_round two_round_loading use_two_round_loading
valid test test_data valid_data test_data_file valid_data_file valid_filenames
verbosity verbose
weight_column weight
"""
ALIASES = {main: others for main, *others in map(str.split, re.split(r"\n\b", _NAMES.strip()))}


def saved_names() -> set[str]:
    """The parameters that the installed version writes into a model, new ones included."""
    quiet = {"verbosity": -1, "num_threads": 1}
    empty = lightgbm.Booster(quiet, lightgbm.Dataset(np.zeros((2, 1)), np.zeros(2), params=quiet))
    return set(re.findall(r"^\[(\w+):", empty.model_to_string(), re.MULTILINE))
