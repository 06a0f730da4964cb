"""The usual Keras tutorial for sf-crime, as the baseline that kagglekit is timed against.

    python benchmarks/tutorial.py FOLDER OUT.csv

It departs from the tutorial in one way: it writes probabilities, where the tutorial writes 0 or 1.
"""

import argparse
from pathlib import Path

import keras
import pandas as pd


def inputs(table: pd.DataFrame) -> pd.DataFrame:
    plain = pd.DataFrame(
        {
            "weekday": table["Dates"].dt.day_of_week,
            "month": table["Dates"].dt.month,
            "hour": table["Dates"].dt.hour,
            "X": table["X"],
            "Y": table["Y"],
        }
    )
    district = pd.get_dummies(table["PdDistrict"])
    block = pd.get_dummies(table["Address"].str.contains("Block"), prefix="block")
    return pd.concat([plain, district, block], axis=1).astype("float32")


def network(columns: int, classes: int) -> keras.Model:
    hidden = [keras.layers.Dense(units, activation="relu") for units in (128, 128, 64, 64, 64, 64)]
    model = keras.Sequential(
        [
            keras.Input((columns,)),
            keras.layers.Dense(128),
            *hidden,
            keras.layers.Dense(classes, activation="softmax"),
        ]
    )
    model.compile(optimizer="adam", loss="categorical_crossentropy", metrics=["accuracy"])
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the usual Keras tutorial for sf-crime.")
    parser.add_argument("folder", type=Path, help="holds train.csv and test.csv")
    parser.add_argument("out", type=Path, help="the submission file to write")
    parser.add_argument("--epochs", type=int, default=100)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(0)
    train = pd.read_csv(arguments.folder / "train.csv", parse_dates=["Dates"])
    test = pd.read_csv(arguments.folder / "test.csv", parse_dates=["Dates"])
    known, classes = inputs(train), pd.get_dummies(train["Category"]).astype("float32")

    model = network(known.shape[1], classes.shape[1])
    model.fit(
        known.to_numpy(),
        classes.to_numpy(),
        batch_size=512,
        epochs=arguments.epochs,
        validation_split=0.2,
        verbose=2,
    )

    unknown = inputs(test).reindex(columns=known.columns, fill_value=0)
    predicted = model.predict(unknown.to_numpy(), verbose=0)
    pd.DataFrame(predicted, index=test["Id"], columns=classes.columns).to_csv(arguments.out)


if __name__ == "__main__":
    main()
