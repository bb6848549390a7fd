"""Run in SDV's environment: sdv_side.py TRAIN OUT ctgan|tvae EPOCHS. Prints the CPU seconds of fitting, as JSON."""

import json
import sys
import time

import pandas as pd
from ctgan.data_transformer import DataTransformer
from sdv.metadata import Metadata
from sdv.single_table import CTGANSynthesizer, TVAESynthesizer

train, out, generator, epochs = sys.argv[1:]
transform, transformed = DataTransformer.transform, []


def noting_the_end(*arguments):
    result = transform(*arguments)
    transformed.append(time.process_time())
    return result


DataTransformer.transform = noting_the_end
tables = {"table": pd.read_csv(train, low_memory=False)}
kind = {"ctgan": CTGANSynthesizer, "tvae": TVAESynthesizer}[generator]
start = time.process_time()
model = kind(Metadata.detect_from_dataframes(tables), epochs=int(epochs))
model.fit(tables)
end = time.process_time()
model.sample(len(tables["table"]))["table"].to_csv(out, index=False)
print(json.dumps([end - start, end - transformed[0]]))
