#include "instances/supervisor/zygote/single_use_zygotes.h"

#include "core/base/log.h"

namespace velocity {

SingleUseZygotes::SingleUseZygotes(uring::Loop& loop, Children& children, PhpMaster& master,
                                   const ZygoteConfig& config, Fd instance, OnOutdated on_outdated)
    : loop_{loop},
      children_{children},
      master_{master},
      config_{config},
      on_outdated_{std::move(on_outdated)},
      instance_{
          loop, std::move(instance),
          [this](const control::Message& message, PacketFds& fds) { hear_instance(message, fds); },
          [this](const Error&) { sweep_.schedule(); }},
      sweep_{loop, [this] {
               zygotes_.remove_if(
                   [&](const Zygote& zygote) { return zygote.is_used_up || has_ended(); });
             }} {}

void SingleUseZygotes::hear_instance(const control::Message& message, PacketFds& fds) {
  if (const auto* order = std::get_if<control::Spawn>(&message)) return start(*order, fds);
  const auto* victim = std::get_if<control::Kill>(&message);
  if (victim == nullptr) return;
  const auto parent = std::ranges::find(zygotes_, victim->pid, &Zygote::worker);
  if (parent != zygotes_.end() && parent->channel) return parent->channel->send(message);
  children_.kill_orphan(victim->pid, config_.identity.uid);
}

void SingleUseZygotes::start(const control::Spawn& order, PacketFds& fds) {
  Zygote& zygote = zygotes_.emplace_back();
  zygote.order = order;
  zygote.worker_fds = std::move(fds);
  auto process = master_.start_zygote(
      config_, {.on_message =
                    [this, &zygote](const control::Message& message, PacketFds&) {
                      if (std::holds_alternative<control::ZygoteReady>(message))
                        place_order(zygote);
                      if (const auto* report = std::get_if<control::Outdated>(&message))
                        on_outdated_(*report);
                    },
                .on_end = [this, &zygote](const std::string& why) { finish(zygote, why); }});
  if (!process) return finish(zygote, process.error().message);
  zygote.process = std::move(*process);
}

void SingleUseZygotes::place_order(Zygote& zygote) {
  if (zygote.channel) return;
  auto ends = make_packet_pair();
  if (!ends) return finish(zygote, ends.error().message);
  zygote.process->send(control::Attach{}, {std::move(ends->first)});
  zygote.channel.emplace(
      loop_, std::move(ends->second),
      [this, &zygote](const control::Message& message, PacketFds&) {
        hear_zygote(zygote, message);
      },
      [](const Error&) {});
  zygote.channel->send(zygote.order, std::move(zygote.worker_fds));
}

void SingleUseZygotes::hear_zygote(Zygote& zygote, const control::Message& message) {
  instance_.send(message);
  const auto* spawned = std::get_if<control::Spawned>(&message);
  if (spawned != nullptr) zygote.worker = spawned->pid;
  if (zygote.worker == 0 || std::holds_alternative<control::Exited>(message)) finish(zygote, {});
}

void SingleUseZygotes::finish(Zygote& zygote, std::string_view why) {
  if (!zygote.worker) {
    const log::ApplicationScope scope{config_.application};
    log::error("cannot start PHP for a worker: {}", why);
    zygote.worker = 0;
    instance_.send(control::Spawned{zygote.order.worker, 0, ECHILD});
  }
  zygote.is_used_up = true;
  sweep_.schedule();
}

}  // namespace velocity
