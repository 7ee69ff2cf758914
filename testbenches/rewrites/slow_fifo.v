// The block `fifo` with one more register before its output: three clocks, and room for six words.
// It keeps the contract, but not the export's pace. Copy it over an export's tesla_fifo.v.

module tesla_fifo (
  input  wire        clock,
  input  wire        reset,
  input  wire        push_valid,
  input  wire [31:0] push_data,
  output wire        push_ready,
  output reg         pop_valid,
  output reg  [31:0] pop_data,
  input  wire        pop_ready,
  output wire [8:0]  level
);
  localparam DEPTH = 4;

  // A pointer's top bit counts laps, which tells a full ring from an empty one.
  reg [31:0] ring [0:DEPTH-1];
  reg [2:0]  tail, head;
  reg [31:0] staged_word;
  reg        staged;

  wire [2:0] stored      = tail - head;
  wire       output_free = !pop_valid || pop_ready;
  wire       stage_free  = !staged || output_free;

  assign push_ready = stored < DEPTH;
  assign level      = {6'd0, stored} + {8'd0, staged};

  always @(posedge clock) begin
    if (push_valid && push_ready) begin
      ring[tail[1:0]] <= push_data;
      tail            <= tail + 3'd1;
    end
    if (stage_free) begin
      staged <= stored != 0;
      if (stored != 0) begin
        staged_word <= ring[head[1:0]];
        head        <= head + 3'd1;
      end
    end
    if (output_free) begin
      pop_valid <= staged;
      pop_data  <= staged_word;
    end
    if (reset) begin
      tail      <= 3'd0;
      head      <= 3'd0;
      staged    <= 1'b0;
      pop_valid <= 1'b0;
    end
  end
endmodule
