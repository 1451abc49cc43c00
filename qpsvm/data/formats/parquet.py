"""Parquet, through the `parquet` extra."""

from qpsvm.base.errors import InputError, import_extra
from qpsvm.data.cells import cell_text
from qpsvm.data.formats.limits import check_cells
from qpsvm.data.table import ROW_NAMES, Table


def read(content: bytes) -> Table:
    arrow = import_extra("pyarrow", "parquet")
    try:
        file = import_extra("pyarrow.parquet", "parquet").ParquetFile(arrow.BufferReader(content))
        check_cells(file.metadata.num_rows, file.metadata.num_rows * file.metadata.num_columns)
        stored = file.read()
        columns = [
            # A category column with nulls converts wrongly unless it is decoded first.
            (c.cast(c.type.value_type) if arrow.types.is_dictionary(c.type) else c).to_numpy()
            for c in stored.columns
        ]
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file is damaged ({error}). Write it again.") from error
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    saved_index = [j for j, name in enumerate(stored.column_names) if name in index]
    return Table.from_columns(
        "Parquet",
        columns,
        names=tuple(map(cell_text, stored.column_names)),
        typed=True,
        set_aside=dict.fromkeys(saved_index, ROW_NAMES),
    )
