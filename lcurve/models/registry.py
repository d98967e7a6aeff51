"""The table from method name to recipe. A new method is one file and one row here."""

from lcurve.steps.recipes import Recipe, Reference

METHODS = {
    "ridge": Recipe(
        "lcurve.models.ridge:RidgeClassifier",
        "ridge regression with logistic calibration",
        Reference(
            "Hoerl and Kennard 1970",
            "Hoerl AE, Kennard RW (1970). Ridge regression: biased estimation for nonorthogonal "
            "problems. Technometrics 12:55–67. doi:10.1080/00401706.1970.10488634",
        ),
        own_grid=("penalty", "covariate_weight"),
        other_outcomes={
            "response": ("RidgeRegressor", "ridge regression"),
            "survival": (
                "RidgeCox",
                "Cox-calibrated ridge regression of martingale residuals",
            ),
        },
    ),
    "elastic_net": Recipe(
        "lcurve.models.elastic_net:ElasticNetClassifier",
        "elastic-net logistic regression",
        Reference(
            "Zou and Hastie 2005",
            "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. "
            "Journal of the Royal Statistical Society B 67:301–320. "
            "doi:10.1111/j.1467-9868.2005.00503.x",
        ),
        own_grid=("l1_ratio", "penalty"),
        has_free_covariates=True,
        other_outcomes={
            "response": ("ElasticNetRegressor", "elastic-net linear regression"),
            "survival": ("ElasticNetCox", "elastic-net Cox regression"),
        },
    ),
    "random_forest": Recipe(
        "lcurve.models.forest:ForestClassifier",
        "a random forest",
        Reference(
            "Breiman 2001",
            "Breiman L (2001). Random forests. Machine Learning 45:5–32. "
            "doi:10.1023/A:1010933404324",
        ),
        defaults={"n_estimators": (100, 250, 500)},
        own_grid=("max_features", "n_estimators"),
        other_outcomes={"response": ("ForestRegressor", "a regression forest")},
    ),
    "shrunken_centroids": Recipe(
        "lcurve.models.shrunken_centroids:ShrunkenCentroidClassifier",
        "nearest shrunken centroids",
        Reference(
            "Tibshirani et al. 2002",
            "Tibshirani R, Hastie T, Narasimhan B, Chu G (2002). Diagnosis of multiple cancer "
            "types by shrunken centroids of gene expression. PNAS 99:6567–6572. "
            "doi:10.1073/pnas.082099299",
        ),
        own_grid=("threshold",),
    ),
    "xgboost": Recipe(
        "lcurve.models.boosting:BoostedTreesClassifier",
        "gradient-boosted trees",
        Reference(
            "Chen and Guestrin 2016",
            "Chen T, Guestrin C (2016). XGBoost: a scalable tree boosting system. Proceedings of "
            "the 22nd ACM SIGKDD Conference, 785–794. doi:10.1145/2939672.2939785",
        ),
        own_grid=("max_depth",),
        other_outcomes={
            "response": ("BoostedTreesRegressor", "gradient-boosted regression trees"),
            "survival": ("BoostedTreesCox", "gradient-boosted Cox trees"),
        },
    ),
    "svm": Recipe(
        "lcurve.models.svm:RadialSVMClassifier",
        "a radial support vector machine",
        Reference(
            "Cortes and Vapnik 1995",
            "Cortes C, Vapnik V (1995). Support-vector networks. Machine Learning 20:273–297. "
            "doi:10.1007/BF00994018",
        ),
        own_grid=("C", "gamma"),
    ),
    "lda": Recipe(
        "lcurve.models.lda:LinearDiscriminant",
        "linear discriminant analysis",
        has_free_covariates=True,
    ),
    "youden": Recipe(
        "lcurve.models.youden:YoudenClassifier",
        "a one-gene logistic model with the Youden cut-off",
        class_params=("positive",),
        two_classes=True,
        takes_covariates=False,
    ),
    "intrinsic_clusters": Recipe(
        "lcurve.models.intrinsic_clusters:IntrinsicClusterClassifier",
        "centroids of hierarchical clusters",
        class_params=("priority",),
        takes_covariates=False,
    ),
    "ridge_pls": Recipe(
        "lcurve.models.pls.ridge:RidgePLSClassifier",
        "ridge partial least squares",
        own_grid=("components", "penalty"),
    ),
    "generalised_pls": Recipe(
        "lcurve.models.pls.generalised:GeneralisedPLSClassifier",
        "generalised partial least squares",
        own_grid=("components",),
    ),
}
