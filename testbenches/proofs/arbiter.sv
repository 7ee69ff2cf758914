// An arbiter of five grants just one of those that ask, and passes none over more than four times.
module proof (input wire clock, accept, input wire [4:0] requests);
  wire reset;
  wire [4:0] grant;
  wire [2:0] winner;
  any_reset resets (.*);
  tesla_arbiter arbiter (.clock, .reset, .requests, .accept, .grant, .winner);

  (* anyconst *) wire [2:0] watched;
  wire waits = watched < 5 && requests[watched] && !(accept && grant[watched]);
  reg [2:0] passed_over = 0;
  always @(posedge clock) passed_over <= !reset && waits ? passed_over + accept : 0;

  always @* if (!reset) begin
    assert (grant == (requests == 0 ? 5'd0 : 5'd1 << winner));
    assert ((grant & requests) != 0 || requests == 0);
    assert (passed_over <= 4);
  end
endmodule
