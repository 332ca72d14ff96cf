;// The Event Log's messages: each is the text that the service gives.

MessageId=1
Language=English
%1
.

MessageId=2
Language=English
%1
.

MessageId=3
Language=English
%1
.
