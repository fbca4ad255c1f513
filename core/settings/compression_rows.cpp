#include "core/settings/compression_rows.h"

#include "core/settings/row.h"

namespace velocity::settings {

std::vector<Setting> compression_rows() {
  return {
      row(&CompressionSettings::compress, Switch{},
          {.key = "W.compress",
           .help = "Send text from 1 KB as brotli, zstd or gzip, where accepted."}),
      row(&CompressionSettings::precompress_dir, Path{},
          {.key = "W.precompress.dir",
           .help = "Keeps compressed static files for other instances and later starts."}),
  };
}

}  // namespace velocity::settings
