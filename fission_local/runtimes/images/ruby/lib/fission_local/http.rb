# frozen_string_literal: true

require 'logger'
require 'socket'
require 'stringio'

# The part of EventMachine that an asynchronous reply uses: work for the server's own thread.
module EventMachine
  JOBS = Queue.new
  ALARM, RING = IO.pipe

  def self.schedule(&job)
    JOBS << job
    RING.write('.')
  end

  def self.run_jobs = ALARM.read_nonblock(4096).each_char { JOBS.pop.call }
end

module FissionLocal
  # Thin's `async.callback`: a reply that comes later, and whose body may still be growing.
  class LateReply
    attr_writer :comm_inactivity_timeout

    def initialize(client, env)
      @client = client
      @env = env
    end

    def post_process(reply)
      status, headers, @body = reply
      write("#{[*Http.head(status, headers), 'Connection: close'].join("\r\n")}\r\n\r\n")
      @body.each { |part| write(part) } unless @env['REQUEST_METHOD'] == 'HEAD'
      @body.respond_to?(:callback) ? @body.callback { @client.close } : @client.close
    end

    private

    def write(text)
      @client.write(text)
    rescue IOError, SystemCallError
      @client.close
      @body.fail if @body.respond_to?(:fail)
    end
  end

  # A small HTTP/1.1 server for one Rack application, as lenient about replies as Thin.
  class Http
    FAILURE = [500, {}, ['500 Internal Server Error']].freeze

    def self.head(status, headers)
      lines = headers.to_h.flat_map { |name, value| Array(value).join("\n").split("\n").map { |line| "#{name}: #{line}".b } }
      ["HTTP/1.1 #{status.to_i} ", *lines]
    end

    def initialize(application)
      @application = application
      @logger = Logger.new($stderr)
    end

    def serve(port)
      listener = TCPServer.new('127.0.0.1', port)
      clients = []
      loop do
        IO.select([listener, EventMachine::ALARM, *clients]).first.each do |ready|
          if ready == listener
            clients << listener.accept.binmode
          elsif ready == EventMachine::ALARM
            EventMachine.run_jobs
          elsif (outcome = serve_one(ready)) != true
            clients.delete(ready)
            ready.close unless outcome == :async
          end
        end
      end
    end

    private

    # Answers one request, and says whether the connection stays open, or :async if the reply comes later.
    def serve_one(client)
      env = read_request(client) or return false
      env['async.callback'] = LateReply.new(client, env).method(:post_process)
      reply = catch(:async) { reply_to(env) } or return :async
      client.write(reply)
      env['SERVER_PROTOCOL'] == 'HTTP/1.1' && env['HTTP_CONNECTION']&.downcase != 'close'
    rescue IOError, SystemCallError
      false
    end

    def read_request(client)
      verb, target, protocol = client.gets&.split
      return unless protocol

      path, query = target.split('?', 2)
      env = { 'REQUEST_METHOD' => verb, 'SCRIPT_NAME' => '', 'PATH_INFO' => path, 'QUERY_STRING' => query.to_s,
              'REQUEST_URI' => target, 'SERVER_PROTOCOL' => protocol, 'REMOTE_ADDR' => '127.0.0.1',
              'rack.url_scheme' => 'http', 'rack.errors' => $stderr, 'rack.logger' => @logger }
      while (field = /\A([^:]+):(.*)/.match(client.gets.to_s))
        key = field[1].upcase.tr('-', '_')
        env[%w[CONTENT_TYPE CONTENT_LENGTH].include?(key) ? key : "HTTP_#{key}"] = field[2].strip
      end
      env.merge('rack.input' => StringIO.new(read_body(client, env)))
    end

    def read_body(client, env)
      client.write("HTTP/1.1 100 Continue\r\n\r\n") if env['HTTP_EXPECT']&.downcase == '100-continue'
      return client.read(env['CONTENT_LENGTH'].to_i).to_s unless env['HTTP_TRANSFER_ENCODING'] == 'chunked'

      # Thin reads only what a Content-Length announces, so the function gets a chunked body as an empty one.
      while (size = client.gets.to_s.hex).positive?
        client.read(size + 2)
      end
      nil until client.gets.to_s.strip.empty?
      String.new
    end

    def reply_to(env)
      render(env, *@application.call(env))
    rescue StandardError, ScriptError, SystemStackError => e
      @logger.error("Function failed - #{e.full_message(highlight: false)}")
      render(env, *FAILURE)
    end

    def render(env, status, headers, parts)
      body = String.new
      parts.each { |part| body << part.to_s.b }
      body.clear if [204, 304].include?(status.to_i)
      head = [*Http.head(status, headers).grep_v(/\Acontent-length:/i), "Content-Length: #{body.bytesize}"]
      "#{head.join("\r\n")}\r\n\r\n".b + (env['REQUEST_METHOD'] == 'HEAD' ? '' : body)
    end
  end
end
