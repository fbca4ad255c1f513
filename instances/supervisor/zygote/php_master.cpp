#include "instances/supervisor/zygote/php_master.h"

#include "core/base/log.h"

namespace velocity {

Result<std::unique_ptr<ManagedProcess>> PhpMaster::start_zygote(const ZygoteConfig& config,
                                                                ManagedProcess::Events events,
                                                                control::Fork order) {
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  if (process_ && process_->running()) {
    auto file = make_config_file(config);
    if (!file) return fail(file.error());
    process_->send(order, {std::move(ends->second), std::move(*file)});
    return std::make_unique<ManagedProcess>(loop_, children_, std::move(ends->first),
                                            std::move(events));
  }

  auto zygote =
      ManagedProcess::start_zygote(loop_, children_, php_, config, std::move(events), ends->second);
  if (!zygote) return zygote;
  const auto on_end = [this, application = config.application](const std::string& why) {
    const log::ApplicationScope scope{application};
    if (process_->pid() == 0) return;  // PHP did not start, and the zygote says why.
    log::error("the PHP master has gone, so the next generation has an empty APCu: {}", why);
  };
  process_ = std::make_unique<ManagedProcess>(
      loop_, children_, std::move(ends->first),
      ManagedProcess::Events{.on_message = [](const control::Message&, PacketFds&) {},
                             .on_end = on_end});
  return zygote;
}

}  // namespace velocity
