#include "instances/supervisor/zygote_keeper.h"

#include "core/base/log.h"

namespace velocity {

ZygoteKeeper::ZygoteKeeper(uring::Loop& loop, Children& children, const Plan& plan, Owner& owner)
    : loop_{loop},
      children_{children},
      config_{plan.zygote},
      is_single_use_{!plan.instance.settings.zygote},
      owner_{owner},
      start_{loop, [this] { start(); }},
      start_limit_{loop, [this] {
                     start_is_late_ = true;
                     starting_->kill();
                   }} {
  start_.set_in(Duration::zero());
}

void ZygoteKeeper::start() {
  earlier_.remove_if([](const auto& zygote) { return !zygote->running(); });
  const std::uint32_t number = ++starts_;
  auto started = Subordinate::start_zygote(
      loop_, children_, config_,
      {.on_message =
           [this, number](const control::Message& message, PacketFds&) {
             const auto* ready = std::get_if<control::ZygoteReady>(&message);
             if (ready != nullptr && number == starts_ && starting_) on_ready(*ready);
           },
       .on_end = [this, number](const std::string& why) { on_end(number, why); }});
  if (!started) return on_start_failed(started.error().message);
  starting_ = std::move(*started);
  start_is_late_ = false;
  start_limit_.set_in(kStartTimeout);
}

void ZygoteKeeper::on_ready(const control::ZygoteReady& ready) {
  start_limit_.cancel();
  if (current_) {
    current_->hang_up();
    earlier_.push_back(std::move(current_));
  }
  current_ = std::move(starting_);
  generation_ = starts_;
  renewing_ = false;
  owner_.on_generation(ready, current_->pid());
  if (is_single_use_) current_->kill();
}

void ZygoteKeeper::on_end(std::uint32_t start_number, const std::string& why) {
  if (start_number == generation_) {
    if (is_single_use_) return;
    log::error("zygote {} has gone, and a new one starts: {}", current_->pid(), why);
    if (!std::exchange(renewing_, true)) start_.set_in(backoff_.next(loop_.now()));
  } else if (start_number == starts_) {
    start_limit_.cancel();
    on_start_failed(start_is_late_
                        ? fmt::format("it was not ready within {} s", in_seconds(kStartTimeout))
                        : why);
  }
}

void ZygoteKeeper::on_start_failed(const std::string& why) {
  if (!current_) return owner_.on_zygote_failed({"cannot start PHP: " + why});
  log::error("cannot start a new generation: {}", why);
  start_.set_in(backoff_.next(loop_.now()));
}

void ZygoteKeeper::renew(const control::Renew& request) {
  if (request.generation != generation_) return;
  if (request.zygote_is_stuck != 0) current_->kill();
  if (std::exchange(renewing_, true)) return;
  log::warning("starting a new generation: {}", request.reason.view());
  start_.set_in(backoff_.next(loop_.now()));
}

Result<> ZygoteKeeper::introduce(Subordinate& instance) {
  if (!current_ || (!current_->running() && !is_single_use_)) return {};
  auto ends = make_packet_pair();
  if (!ends) return fail(ends.error());
  if (is_single_use_) {
    single_use_.remove_if(std::mem_fn(&SingleUseZygotes::has_ended));
    single_use_.emplace_back(loop_, children_, config_, std::move(ends->first));
  } else {
    current_->send(control::Attach{generation_}, {std::move(ends->first)});
  }
  instance.send(control::Attach{generation_}, {std::move(ends->second)});
  return {};
}

}  // namespace velocity
