# frozen_string_literal: true

require 'logger'
require 'socket'
require 'stringio'

module FissionLocal
  # A small HTTP/1.1 server for one Rack application, as lenient about replies as Thin.
  class Http
    FAILURE = [500, {}, ['500 Internal Server Error']].freeze

    def initialize(application)
      @application = application
      @logger = Logger.new($stderr)
    end

    def serve(port)
      listener = TCPServer.new('127.0.0.1', port)
      clients = []
      loop do
        IO.select([listener, *clients]).first.each do |ready|
          if ready == listener
            clients << listener.accept.binmode
          elsif !serve_one(ready)
            clients.delete(ready).close
          end
        end
      end
    end

    private

    # Answers one request, and says whether the connection stays open.
    def serve_one(client)
      env = read_request(client) or return false
      client.write(reply_to(env))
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
      lines = headers.to_h.flat_map { |name, value| Array(value).join("\n").split("\n").map { |line| "#{name}: #{line}".b } }
      head = ["HTTP/1.1 #{status.to_i} ", *lines.grep_v(/\Acontent-length:/i), "Content-Length: #{body.bytesize}"]
      "#{head.join("\r\n")}\r\n\r\n".b + (env['REQUEST_METHOD'] == 'HEAD' ? '' : body)
    end
  end
end
