"""Fitting and scoring with scikit-learn."""

import numpy as np
from sklearn import linear_model, metrics, model_selection, pipeline, preprocessing

sizes = np.random.default_rng(0).normal(size=(40, 2))
ripe = sizes.sum(axis=1) > 0
known, new, labels, truth = model_selection.train_test_split(sizes, ripe, random_state=0)
model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())
metrics.accuracy_score(truth, model.fit(known, labels).predict(new))
linear_model.LinearRegression().fit(sizes, sizes[:, 0]).score(sizes, sizes[:, 0])
