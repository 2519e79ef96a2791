#include <arrow/adapters/orc/adapter.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/column_reader.h>
#include <parquet/column_scanner.h>

#include "connector/columnar/arrow/library.h"

using arrow::Result;
using arrow::Status;
namespace orc = arrow::adapters::orc;

namespace
{

constexpr int64_t READ_BUFFER_BYTES = 128 << 10;

/* Every column builds a dictionary and a page at once, in several times their size of memory. So
 * past 16 columns they get smaller. */
int64_t column_share(int64_t bytes, const arrow::Schema &schema)
{
    return std::max<int64_t>(bytes * 16 / std::max(schema.num_fields(), 16), 4 << 10);
}

/* A file that davit opens and closes. */
template <class Base> class Borrowed : public Base
{
  public:
    Status Close() override
    {
        return Status::OK();
    }
    bool closed() const override
    {
        return false;
    }
    Result<int64_t> Tell() const override
    {
        return position;
    }

  protected:
    int64_t position = 0;
};

class Input : public Borrowed<arrow::io::RandomAccessFile>
{
  public:
    Input(dv_arrow_read_fn *read, void *data, int64_t size) : read(read), data(data), size(size)
    {
    }
    using arrow::io::RandomAccessFile::ReadAt;
    Result<int64_t> GetSize() override
    {
        return size;
    }
    Status Seek(int64_t to) override
    {
        position = to;
        return Status::OK();
    }
    Result<int64_t> Read(int64_t count, void *into) override
    {
        if (position < 0 || count < 0)
            return Status::IOError("an offset is negative");
        count = std::max<int64_t>(std::min(count, size - position), 0);
        if (count > 0 && !read(data, position, count, static_cast<char *>(into)))
            return Status::IOError("reading stopped");
        position += count;
        return count;
    }
    Result<std::shared_ptr<arrow::Buffer>> Read(int64_t count) override
    {
        ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(std::min(count, size)));
        ARROW_ASSIGN_OR_RAISE(count, Read(count, buffer->mutable_data()));
        ARROW_RETURN_NOT_OK(buffer->Resize(count));
        return std::shared_ptr<arrow::Buffer>(std::move(buffer));
    }

  private:
    dv_arrow_read_fn *read;
    void *data;
    int64_t size;
};

class Output : public Borrowed<arrow::io::OutputStream>
{
  public:
    explicit Output(dv_arrow_write_fn *write) : write(write)
    {
    }
    Status Write(const void *bytes, int64_t count) override
    {
        write(static_cast<const char *>(bytes), static_cast<size_t>(count));
        position += count;
        return Status::OK();
    }

  private:
    dv_arrow_write_fn *write;
};

template <typename Step> bool attempt(dv_arrow_reason *why, Step step)
{
    Status status;
    try {
        status = step();
    } catch (const std::exception &error) {
        status = Status::IOError(error.what());
    }
    if (!status.ok())
        snprintf(why->text, sizeof why->text, "%s",
                 status.message().empty() ? "no reason is given" : status.message().c_str());
    return status.ok();
}

} // namespace

struct dv_arrow_file {
    std::shared_ptr<Input> input;
    parquet::ReaderProperties properties;
    bool threaded;
    std::shared_ptr<parquet::FileMetaData> footer;
    std::unique_ptr<parquet::arrow::FileReader> parquet[2]; /* By `in_micros`. */
    std::unique_ptr<orc::ORCFileReader> orc;
    std::string orc_tail;

    Status open_parquet(bool in_micros)
    {
        parquet::ArrowReaderProperties options(threaded);
        options.set_pre_buffer(false);
        options.set_arrow_extensions_enabled(false);
        options.set_coerce_int96_timestamp_unit(in_micros ? arrow::TimeUnit::MICRO
                                                          : arrow::TimeUnit::NANO);
        parquet::arrow::FileReaderBuilder builder;
        ARROW_RETURN_NOT_OK(builder.Open(input, properties, footer));
        footer = builder.raw_reader()->metadata();
        return builder.properties(options)->Build(&parquet[in_micros]);
    }
};

struct dv_arrow_scan {
    std::shared_ptr<arrow::RecordBatchReader> batches;
};

struct dv_arrow_pages {
    std::shared_ptr<parquet::RowGroupReader> group;
    std::shared_ptr<parquet::ColumnReader> column;
};

static_assert(sizeof(dv_arrow_slice) == sizeof(parquet::ByteArray) &&
              offsetof(dv_arrow_slice, bytes) == offsetof(parquet::ByteArray, ptr) &&
              sizeof(parquet::FixedLenByteArray) == sizeof(char *));

struct dv_arrow_writer {
    std::shared_ptr<Output> output;
    std::shared_ptr<arrow::Schema> schema;
    std::unique_ptr<parquet::arrow::FileWriter> parquet;
    std::unique_ptr<orc::ORCFileWriter> orc;
};

dv_arrow_file *dv_arrow_open(const dv_file_request *request, dv_arrow_read_fn *read, void *data,
                             ArrowSchema *schema, dv_arrow_reason *why)
{
    auto file = std::make_unique<dv_arrow_file>();
    file->input = std::make_shared<Input>(read, data, request->size);
    file->threaded = request->threads > 1;
    file->properties.enable_buffered_stream();
    file->properties.set_buffer_size(READ_BUFFER_BYTES);
    file->properties.set_page_checksum_verification(request->checks_pages);
    bool opened = attempt(why, [&]() -> Status {
        std::shared_ptr<arrow::Schema> found;
        if (request->format == DV_ORC) {
            ARROW_ASSIGN_OR_RAISE(
                file->orc, orc::ORCFileReader::Open(file->input, arrow::default_memory_pool()));
            ARROW_ASSIGN_OR_RAISE(found, file->orc->ReadSchema());
            file->orc_tail = file->orc->GetSerializedFileTail();
        } else {
            if (file->threaded)
                ARROW_RETURN_NOT_OK(arrow::SetCpuThreadPoolCapacity(request->threads));
            ARROW_RETURN_NOT_OK(file->open_parquet(false));
            ARROW_RETURN_NOT_OK(file->parquet[0]->GetSchema(&found));
        }
        return arrow::ExportSchema(*found, schema);
    });
    return opened ? file.release() : nullptr;
}

void dv_arrow_close(dv_arrow_file *file)
{
    delete file;
}

int dv_arrow_unit_count(const dv_arrow_file *file)
{
    return file->orc ? static_cast<int>(file->orc->NumberOfStripes())
                     : file->footer->num_row_groups();
}

dv_unit_size dv_arrow_unit(const dv_arrow_file *file, int unit, int64_t *plain_bytes)
{
    *plain_bytes = 0;
    if (file->orc) {
        auto stripe = file->orc->GetStripeInformation(unit);
        return {stripe.num_rows, stripe.length};
    }
    auto group = file->footer->RowGroup(unit);
    *plain_bytes = group->total_byte_size();
    int64_t stored = group->total_compressed_size();
    return {group->num_rows(), stored > 0 ? stored : *plain_bytes};
}

dv_arrow_extent dv_arrow_unit_extent(const dv_arrow_file *file, int unit, int leaf)
{
    if (file->orc) {
        auto stripe = file->orc->GetStripeInformation(unit);
        return {stripe.offset, stripe.length};
    }
    dv_arrow_extent extent = {};
    dv_arrow_reason unused;
    attempt(&unused, [&] {
        auto chunk = file->footer->RowGroup(unit)->ColumnChunk(leaf);
        int64_t data = chunk->data_page_offset(), words = chunk->dictionary_page_offset();
        bool starts_early = chunk->has_dictionary_page() && words > 0 && words < data;
        extent = {starts_early ? words : data, chunk->total_compressed_size()};
        return Status::OK();
    });
    return extent;
}

dv_arrow_leaf dv_arrow_leaf_kind(const dv_arrow_file *file, int leaf)
{
    if (file->orc || leaf >= file->footer->num_columns())
        return DV_LEAF_PLAIN;
    const auto *column = file->footer->schema()->Column(leaf);
    const auto &type = *column->logical_type();
    return column->physical_type() == parquet::Type::INT96 ? DV_LEAF_INT96
           : type.is_UUID()                                ? DV_LEAF_UUID
           : type.is_JSON()                                ? DV_LEAF_JSON
           : type.is_enum()                                ? DV_LEAF_ENUM
           : type.is_interval()                            ? DV_LEAF_INTERVAL
                                                           : DV_LEAF_PLAIN;
}

const char *dv_arrow_footer_value(const dv_arrow_file *file, const char *key)
{
    const auto *values = file->orc ? nullptr : file->footer->key_value_metadata().get();
    int index = values ? values->FindKey(key) : -1;
    return index < 0 ? nullptr : values->value(index).c_str();
}

const char *dv_arrow_orc_tail(const dv_arrow_file *file, size_t *size)
{
    *size = file->orc_tail.size();
    return file->orc_tail.data();
}

dv_arrow_scan *dv_arrow_scan_unit(dv_arrow_file *file, int unit, const int *columns, size_t count,
                                  int64_t batch_rows, bool in_micros, dv_arrow_reason *why)
{
    auto scan = std::make_unique<dv_arrow_scan>();
    std::vector<int> wanted(columns, columns + count);
    bool begun = attempt(why, [&]() -> Status {
        if (file->orc) {
            ARROW_RETURN_NOT_OK(
                file->orc->Seek(file->orc->GetStripeInformation(unit).first_row_id));
            return file->orc->NextStripeReader(batch_rows, wanted).Value(&scan->batches);
        }
        if (!file->parquet[in_micros])
            ARROW_RETURN_NOT_OK(file->open_parquet(in_micros));
        file->parquet[in_micros]->set_batch_size(batch_rows);
        return file->parquet[in_micros]->GetRecordBatchReader({unit}, wanted).Value(&scan->batches);
    });
    return begun ? scan.release() : nullptr;
}

bool dv_arrow_next(dv_arrow_scan *scan, ArrowArray *batch, dv_arrow_reason *why)
{
    batch->release = nullptr;
    return attempt(why, [&]() -> Status {
        std::shared_ptr<arrow::RecordBatch> next;
        if (scan->batches)
            ARROW_RETURN_NOT_OK(scan->batches->ReadNext(&next));
        if (!next)
            return Status::OK();
        ARROW_RETURN_NOT_OK(next->Validate());
        return arrow::ExportRecordBatch(*next, batch);
    });
}

void dv_arrow_close_scan(dv_arrow_scan *scan)
{
    delete scan;
}

dv_arrow_storage dv_arrow_leaf_storage(const dv_arrow_file *file, int leaf)
{
    const auto *column = file->orc ? nullptr : file->footer->schema()->Column(leaf);
    if (!column || column->max_repetition_level() > 0 || column->max_definition_level() > 1)
        return DV_STORED_OTHERWISE;
    switch (column->physical_type()) {
    case parquet::Type::BOOLEAN:
        return DV_STORED_BOOL;
    case parquet::Type::INT32:
    case parquet::Type::FLOAT:
        return DV_STORED_IN_4_BYTES;
    case parquet::Type::INT64:
    case parquet::Type::DOUBLE:
        return DV_STORED_IN_8_BYTES;
    case parquet::Type::BYTE_ARRAY:
        return DV_STORED_SLICE;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
        return DV_STORED_POINTER;
    default:
        return DV_STORED_OTHERWISE;
    }
}

dv_arrow_pages *dv_arrow_open_pages(dv_arrow_file *file, int unit, int leaf, dv_arrow_reason *why)
{
    auto pages = std::make_unique<dv_arrow_pages>();
    bool opened = attempt(why, [&] {
        pages->group = file->parquet[0]->parquet_reader()->RowGroup(unit);
        pages->column = pages->group->Column(leaf);
        return Status::OK();
    });
    return opened ? pages.release() : nullptr;
}

int64_t dv_arrow_read_pages(dv_arrow_pages *pages, int64_t most, int16_t *levels, void *values,
                            int64_t *value_count, dv_arrow_reason *why)
{
    int64_t count = -1;
    attempt(why, [&] {
        count = parquet::ScanAllValues(static_cast<int32_t>(most), levels, nullptr,
                                       static_cast<uint8_t *>(values), value_count,
                                       pages->column.get());
        return Status::OK();
    });
    return count;
}

void dv_arrow_close_pages(dv_arrow_pages *pages)
{
    delete pages;
}

dv_arrow_writer *dv_arrow_new_writer(const dv_file_request *request, ArrowSchema *schema,
                                     dv_arrow_write_fn *write, dv_arrow_reason *why)
{
    auto writer = std::make_unique<dv_arrow_writer>();
    writer->output = std::make_shared<Output>(write);
    bool opened = attempt(why, [&]() -> Status {
        ARROW_ASSIGN_OR_RAISE(writer->schema, arrow::ImportSchema(schema));
        ARROW_ASSIGN_OR_RAISE(auto codec,
                              arrow::util::Codec::GetCompressionType(request->compression));
        if (request->format == DV_ORC) {
            orc::WriteOptions options;
            options.compression = codec;
            options.stripe_size = request->size;
            return orc::ORCFileWriter::Open(writer->output.get(), options).Value(&writer->orc);
        }
        parquet::WriterProperties::Builder options;
        options.compression(codec)->enable_page_checksum()->enable_store_decimal_as_integer();
        options.max_row_group_length(INT64_MAX);
        options.dictionary_pagesize_limit(column_share(256 << 10, *writer->schema));
        options.data_pagesize(column_share(1 << 20, *writer->schema));
        return parquet::arrow::FileWriter::Open(
                   *writer->schema, arrow::default_memory_pool(), writer->output, options.build(),
                   parquet::ArrowWriterProperties::Builder().store_schema()->build())
            .Value(&writer->parquet);
    });
    return opened ? writer.release() : nullptr;
}

bool dv_arrow_write(dv_arrow_writer *writer, ArrowArray *batch, bool starts_unit,
                    dv_arrow_reason *why)
{
    return attempt(why, [&]() -> Status {
        ARROW_ASSIGN_OR_RAISE(auto rows, arrow::ImportRecordBatch(batch, writer->schema));
        if (writer->orc)
            return writer->orc->Write(*rows);
        if (starts_unit)
            ARROW_RETURN_NOT_OK(writer->parquet->NewBufferedRowGroup());
        return writer->parquet->WriteRecordBatch(*rows);
    });
}

bool dv_arrow_finish(dv_arrow_writer *writer, dv_arrow_reason *why)
{
    return attempt(why,
                   [&] { return writer->orc ? writer->orc->Close() : writer->parquet->Close(); });
}

void dv_arrow_free_writer(dv_arrow_writer *writer)
{
    delete writer;
}
