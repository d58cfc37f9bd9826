# frozen_string_literal: true

module FissionAdapter
  # Ends a call that outlives the function's timeout. Fission's router only stops waiting, and goes on using the pod.
  module TimeLimit
    SECONDS = Front.read_setting('timeout', /\A[0-9]+\z/).to_i # 0 for no limit
    MARGIN_SECONDS = 0.05 # The router gives up first.
    POLL_SECONDS = 0.2
    REPEAT_SECONDS = 1

    # Raised in a late call. A plain `rescue` does not catch it, and `ensure` runs.
    class TimedOut < Exception; end

    # Not with `Timeout`, which raises only once, and is a gem of which the function may have its own version.
    @deadlines = {}
    @lock = Mutex.new

    class << self
      def new_deadline = now + SECONDS + MARGIN_SECONDS

      # Gives what the block gives, or a 504 if it was ended.
      def within(deadline = new_deadline)
        return yield if SECONDS.zero?

        # Raised in the `ensure`, it would leave the deadline behind, and the next one would end the server.
        Thread.handle_interrupt(TimedOut => :never) do
          @lock.synchronize { @deadlines[Thread.current] = deadline }
          Thread.handle_interrupt(TimedOut => :immediate) { yield }
        ensure
          @lock.synchronize { @deadlines.delete(Thread.current) }
        end
      rescue TimedOut
        Front.plain_text(504, "The call ran past the function's timeout.")
      end

      def start_watching
        return if SECONDS.zero?

        Thread.new do
          loop do
            sleep POLL_SECONDS
            @lock.synchronize { @deadlines.select { |_, at| at <= now }.each_key { |thread| interrupt(thread) } }
          end
        end
      end

      private

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      def interrupt(thread)
        frames = Array(thread.backtrace).take_while { |frame| !frame.match?(%r{/(\d+_)?#{STEM}\w*\.rb:}) }
        place = frames.map { |frame| "\t#{frame.delete_prefix("#{ROOT}/")}\n" }.join
        STDERR.write("A call ran past the function's timeout of #{SECONDS} s, and is being ended. It was at:\n#{place}")
        @deadlines[thread] = now + REPEAT_SECONDS
        thread.raise(TimedOut)
      end
    end
  end
end
