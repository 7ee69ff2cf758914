// An arbiter grants just one of those that ask, and passes none over more than once for each of the others.
module proof #(parameter N = @WIDTH@) (input wire clock, accept, input wire [N-1:0] requests);
  wire reset;
  wire [N-1:0] grant;
  wire [@INDEX_BITS@-1:0] winner, watched;
  any_reset resets (.*);
  any_constant #($bits(watched)) requesters (.clock, .value(watched));
  @MODULE@ arbiter (.clock, .reset, .requests, .accept, .grant, .winner);

  wire waits = 1'(requests >> watched) && !(accept && 1'(grant >> watched));
  reg [$clog2(N + 1)-1:0] passed_over = 0;
  always @(posedge clock) passed_over <= !reset && waits ? passed_over + accept : 0;

  always @* if (!reset) begin
    one_is_granted: assert (grant == (requests == 0 ? N'(0) : N'(1) << winner));
    that_one_asks: assert ((grant & requests) != 0 || requests == 0);
    none_starves: assert (passed_over < N);
  end
endmodule
