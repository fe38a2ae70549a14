from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

features, labels = make_classification(200, 5, random_state=1)
print(round(LogisticRegression().fit(features, labels).score(features, labels), 3))
